"""`python -m hone.app.operator`, which the image runs."""

from hone.app.operator.process import main

main()
