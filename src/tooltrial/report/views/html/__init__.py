"""report.html: one file that shows a summary, and the trials behind each of its figures."""
