"""The driver, which runs beside the agent and gives it its tasks. It imports only wire, so that it starts fast."""
