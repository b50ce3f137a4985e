from qavren_jvm.cli import main

raise SystemExit(main())
