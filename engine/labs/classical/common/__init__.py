"""What the scenarios share: some settings, and the errors of many trials beside the bound."""
