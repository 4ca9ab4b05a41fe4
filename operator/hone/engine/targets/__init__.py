"""What Hone knows of a target beyond one run: its writes, feedback, yardstick and deployed agent."""
