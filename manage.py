#!/usr/bin/env python3
from sluice.cli import main

if __name__ == "__main__":
    main()
