"""Every finished step, under its key, in a folder or in S3."""
