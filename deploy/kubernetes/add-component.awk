# Prints a kustomization with the component in the variable "path" added to its list.
# It exits with 1 if the list has a form that it does not know.

# A list on one line, as in "components: [a, b]", becomes one with a line for each.
/^components: *\[[^]]*\] *$/ {
  gsub(/^components: *\[|\] *$/, "")
  count = split($0, listed, ",")
  print "components:"
  for (i = 1; i <= count; i++) {
    gsub(/^ +| +$/, "", listed[i])
    if (listed[i] != "") print "  - " listed[i]
  }
  print "  - " path
  added = 1
  next
}

/^components: *(#.*)?$/ { print; opened = 1; next }
/^components:/ { unknown = 1 }

# The new entry comes first, and is indented like the one after it.
opened && !/^ *(#.*)?$/ {
  indent = match($0, /^ *- /) ? substr($0, 1, RLENGTH - 2) : "  "
  print indent "- " path
  opened = 0
  added = 1
}

{ print }

END {
  if (unknown) exit 1
  if (added) exit 0
  if (!opened) print "components:"
  print "  - " path
}
