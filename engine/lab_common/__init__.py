"""Settings, data and curves that several labs build on."""
