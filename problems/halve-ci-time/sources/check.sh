#!/bin/sh
# Prints the pipeline's minutes with the changes that solution.txt names. Savings in one stage multiply.
awk -F, '
  FILENAME == "solution.txt" { chosen = chosen " " $0; next }
  FNR == 1 { next }
  FILENAME ~ /stages/ { minutes[$1] = $2; before += $2; next }
  index(chosen, $1) { minutes[$2] *= 1 - $3 / 100; dollars += $4 }
  END {
    for (stage in minutes) total += minutes[stage]
    if (dollars > 100) { printf "%d dollars a month is over the budget\n", dollars; exit 1 }
    printf "saves %.1f minutes for %d dollars a month, minutes left: %.1f\n", before - total, dollars, total
    exit total > 20
  }' solution.txt sources/stages.csv sources/changes.csv
