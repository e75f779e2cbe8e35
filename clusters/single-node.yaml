# One node, which runs everything.
control-planes: 1
