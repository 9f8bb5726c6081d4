"""Checking a derivation that someone typed."""

from dirderive.proofreading.findings import check
from dirderive.proofreading.report import Finding, Report

__all__ = ["Finding", "Report", "check"]
