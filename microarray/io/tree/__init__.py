"""Writing trees."""
