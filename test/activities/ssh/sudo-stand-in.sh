#!/bin/sh
# Talks as sudo does, and runs the command as whoever runs the tests.
ask=yes
while [ "$1" != -- ]; do
  case $1 in
    -n) ask=no ;;
    -p) shift; prompt=${1%%\%*}${1#*\%} ;;
  esac
  shift
done
shift

die() { printf '%s\n' "$1" >&2; exit 1; }

case $SUDO_POLICY in
  requiretty) die 'sudo: sorry, you must have a tty to run sudo' ;;
  unlisted) die 'ops is not in the sudoers file.' ;;
  restricted) die "Sorry, user ops is not allowed to execute '$*' as root on host." ;;
  # A PAM module can let the user in while the prompt still stands.
  unread) printf %s "$prompt" >&2 ;;
  password)
    [ $ask = yes ] || die 'sudo: a password is required'
    until printf %s "$prompt" >&2; IFS= read -r given || die 'sudo: no password was provided'; [ "$given" = "$SUDO_PASSWORD" ]; do
      echo 'Sorry, try again.' >&2
    done ;;
esac
command -v "$1" >/dev/null || die "sudo: $1: command not found"
exec "$@"
