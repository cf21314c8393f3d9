"""The Python interface. Users reach it through `import estlab`."""
