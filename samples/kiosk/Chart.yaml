apiVersion: v2
name: kiosk
version: 1.0.0
description: A small shop with nine planted weaknesses, for `unkind audit` to find. mended.yaml removes them.
