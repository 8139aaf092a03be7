"""Results as they are shown: terminal text, JSON, output files, `plots` and the HTML `page`."""
