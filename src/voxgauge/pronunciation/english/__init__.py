"""The pronunciation check for English, American and British."""
