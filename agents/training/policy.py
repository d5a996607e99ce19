"""The afterstate policy for MaskablePPO. Importing this module loads torch."""

from ..models.policy import AfterstatePolicy

__all__ = ["AfterstatePolicy"]
