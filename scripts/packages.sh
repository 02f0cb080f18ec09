# shellcheck shell=bash
# What ./dev needs, and how it gets it: from apt, or from conda-forge where there is no apt.

declare -A apt_packages=(
  [build]="antlr4 ccache cmake g++ libabsl-dev libantlr4-runtime-dev libbenchmark-dev libcli11-dev
    libcurl4-openssl-dev libedit-dev libevent-dev libfast-float-dev libfmt-dev libgtest-dev
    libprotobuf-dev libprotoc-dev librdkafka-dev libre2-dev libsimdjson-dev libutf8proc-dev
    libxxhash-dev libzstd-dev make mold ninja-build nlohmann-json3-dev pkg-config python3-dev
    python3-pip tzdata zlib1g-dev"
  [python]="python3 python3-venv"
  [java]="default-jdk-headless maven"
  [kafka]="protobuf-compiler"
  [shells]="fish groff-base zsh"
  [deb]="dpkg-dev file git"
  [lint]="clang-format-19 clang-tidy-19 git shellcheck"
)

conda_prefix=$PWD/build/conda

# Releases before Debian 12 and Ubuntu 24.04 have too old a compiler and CMake.
uses_apt() {
  [[ ${FLOWJIT_PACKAGES-} != conda ]] && command -v apt-get >/dev/null &&
    dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)" ge 2.36
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

apt_install() {
  local missing=() package
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt: ${missing[*]}"
  apt_get update
  apt_get install --yes --no-install-recommends "${missing[@]}"
}

apt_install_compilers() {
  # A release that no longer has LLVM 19 has a later one.
  if apt-cache show llvm-dev &>/dev/null && ! apt-cache show llvm-19-dev &>/dev/null; then
    apt_install llvm-dev
  else
    apt_install llvm-19-dev
  fi
  # The tool is older than such a runtime, so cmake/Antlr.cmake has Maven fetch one that fits.
  [[ ! -f /usr/include/antlr4-runtime/Version.h ]] || apt_install maven
}

# Makes build/conda hold scripts/conda-packages.txt, and puts it before the system's programs.
use_conda() {
  local wanted=scripts/conda-packages.txt conda store
  if ! cmp -s $wanted "$conda_prefix/packages.txt"; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
      echo "This needs packages from conda-forge. Install micromamba, mamba or conda first." >&2
      exit 1
    }
    echo "Installing from conda-forge, in build/conda"
    rm -rf "$conda_prefix"
    "$conda" create --quiet --yes --prefix "$conda_prefix" --override-channels \
      --channel conda-forge --file $wanted
    cp $wanted "$conda_prefix/packages.txt"
  fi
  export PATH=$conda_prefix/bin:$PATH CC=gcc CXX=g++ CMAKE_PREFIX_PATH=$conda_prefix \
    JAVA_HOME=$conda_prefix/lib/jvm FLOWJIT_PACKAGES=conda FLOWJIT_PORTABLE=ON
  # That JDK has its own list of certificates, without those that a company's proxy needs.
  for store in /etc/{ssl/certs,pki}/java/cacerts; do
    [[ ! -f $store ]] || export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$store ${MAVEN_OPTS-}"
  done
}

# need GROUP... installs what is missing of the groups above.
need() {
  if ! uses_apt; then
    use_conda
    return
  fi
  local group
  for group in "$@"; do
    # shellcheck disable=SC2086
    apt_install ${apt_packages[$group]}
    [[ $group != build ]] || apt_install_compilers
  done
}
