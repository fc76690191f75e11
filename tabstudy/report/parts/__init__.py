"""Components that the topics share: inputs, charts, tables and text formatting."""
