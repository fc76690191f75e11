"""Sources, compression and file formats: from bytes to cells."""
