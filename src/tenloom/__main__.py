"""`python -m tenloom` is the `tenloom` command."""

from .tools.main import main

raise SystemExit(main())
