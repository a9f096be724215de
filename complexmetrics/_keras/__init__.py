"""The classes of `complexmetrics.keras`."""
