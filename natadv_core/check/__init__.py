"""`natadv check`: from settings and signs to findings, figures, rules and a verdict."""
