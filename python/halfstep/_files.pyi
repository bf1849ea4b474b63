"""The private module that python/files builds."""

calls: object
