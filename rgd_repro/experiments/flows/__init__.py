"""What the flow experiments share: their parameters, their models and their scores."""
