"""Renders templates, with the filters that write figures and keep other people's text harmless."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

import jinja2
from markupsafe import Markup

from hone.api.errors import clipped, count, printable
from hone.api.masking import shown_json
from hone.present import numbers, results
from hone.present.change import UNASKED
from hone.web.advice import setting
from hone.web.charts import Axis
from hone.wire.canonical import as_text, short

_CODE = re.compile(r"`([^`\n]+)`|(?:(?<=: )|(?<=\n  ))((?:hone|kubectl|helm) [^\n]+)")


def render(template: str, context: Mapping[str, object], package: str = "hone.web") -> str:
    return _environment(package).get_template(template).render(context)


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # It would cut a secret in two before it is masked.
    del environment.filters["truncate"]
    environment.globals.update(Axis=Axis, UNASKED=UNASKED)
    environment.filters.update(
        amount=numbers.amount,
        clipped=clipped,
        count=count,
        counts=numbers.counts,
        describe_unscored=results.unscored,
        number="{:,}".format,
        percent=numbers.share,
        points=numbers.points,
        prose=_prose,
        scored=numbers.scored,
        setting=setting,
        short=short,
        text=lambda value: as_text(shown_json(value)),
        tick=lambda value: f"{Decimal(f'{value:.10g}'):,f}".replace("-", "\N{MINUS SIGN}"),
        when=_when,
    )
    return environment


def _visible(value: object) -> object:
    """Make a value safe to show, before a template escapes it. Markup is made of values that already are."""
    return value if isinstance(value, Markup | int | float) else printable(str(value))


def _prose(message: str) -> Markup:
    """Render a message with its commands set as code."""
    parts = _CODE.split(printable(message))
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 3 else p for at, p in enumerate(parts) if p)


def _when(time: str) -> Markup:
    shown = datetime.fromisoformat(time).astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return Markup('<time datetime="{}">{}</time>').format(time, shown)
