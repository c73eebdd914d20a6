#!/bin/sh
# For `git bisect run`: takes the arguments of `varspec run`. BUILD is the command that builds.
sh -c "${BUILD:-true}" || exit 125
varspec run "$@"
case $? in
  0) exit 0 ;;       # good
  1) exit 1 ;;       # bad
  2 | 3) exit 125 ;; # skip: this commit does not import, or its run is incomplete
  *) exit 255 ;;     # stop: varspec is missing, or was killed
esac
