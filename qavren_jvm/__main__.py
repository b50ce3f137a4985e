from qavren_jvm._cli import main

raise SystemExit(main())
