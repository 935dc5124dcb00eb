#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
umask 022
home="${AUTOGRADER_ROOT:-}/autograder"
cd "$home/source"
runtime="$home/runtime"
mkdir -p "$runtime"

if ! python3 -m pip --version >/dev/null || ! python3 -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")'; then
  if command -v apt-get >/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip libseccomp2
  else
    dnf install -y python3-pip libseccomp
  fi
fi

# The default image has Python 3.10. uv takes the version that the course was packed with from the system
# if it is there, and downloads it if not. Student code must be able to read it, so none in a home will do.
python3 -m pip install --quiet --no-cache-dir --target "$runtime/uv" 'uv>=0.8,<1'
uv() {
  PATH=/usr/sbin:/usr/bin:/sbin:/bin UV_PYTHON_INSTALL_DIR="$runtime/python" "$runtime/uv/bin/uv" --no-cache "$@"
}
uv venv --no-project --python "$(cat python-version)" "$runtime/venv"
UV_COMPILE_BYTECODE="${UV_COMPILE_BYTECODE:-1}" uv pip install --python "$runtime/venv" -r requirements.txt -c constraints.txt
rm -rf "$runtime/uv"

# Better a failed build than a class of zeros.
"$runtime/venv/bin/python" -m grader.gradescope.autograder check "$home"
