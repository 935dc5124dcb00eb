"""Finding submissions that share code."""
