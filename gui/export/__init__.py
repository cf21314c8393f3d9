"""The dialogs that export figures and animations."""
