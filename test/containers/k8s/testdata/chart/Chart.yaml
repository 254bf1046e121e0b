apiVersion: v2
name: consul
description: A fixture with the names, labels, mounts and probe that HashiCorp's chart gives its agents.
version: 1.0.0
