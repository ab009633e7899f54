# shellcheck shell=bash
# Sourced by ./dev. Installs tools into the user's cache, in folders named after the content that
# describes them, so that all checkouts with the same needs share one installation.

: "${root:?must name the checkout}"

die() {
  echo "dev: $*" >&2
  exit 1
}

digest() { sha256sum | cut -c1-12; }

[[ $(uname -s) == Linux ]] || die "only Linux is supported; see docs/development.md to use CMake"

VARLAKE_CACHE=$(realpath -m "${VARLAKE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/varlake}")
prefix=$VARLAKE_CACHE/conda-$(digest <"$root/environment.yml")
export VARLAKE_CACHE PATH=$prefix/bin:$PATH

# exclusively LOCK COMMAND... keeps the command away from the caller's standard input and output.
exclusively() (
  mkdir -p "$(dirname "$1")"
  exec 9>"$1" </dev/null >&2
  flock --nonblock 9 || { echo "dev: waiting for another ./dev to release $1" && flock 9; }
  "${@:2}"
)

# once STAMP COMMAND... runs the command unless it has run to its end before.
once() { [[ -e $1 ]] || exclusively "$VARLAKE_CACHE/setup.lock" run_and_stamp "$@"; }

run_and_stamp() {
  [[ ! -e $1 ]] || return 0
  "${@:2}"
  touch "$1"
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$2" "$1"
  else
    wget --quiet --output-document "$2" "$1"
  fi || die "cannot download $1; install micromamba, mamba or conda and try again"
}

fetch_micromamba() {
  local releases=https://github.com/mamba-org/micromamba-releases/releases/latest/download
  local machine url
  machine=$(uname -m)
  url=${VARLAKE_MICROMAMBA_URL:-$releases/micromamba-linux-${machine/x86_64/64}}
  echo "dev: fetching $url"
  download "$url" "$1.part"
  download "$url.sha256" "$1.sha256"
  [[ $(sha256sum <"$1.part" | cut -c1-64) == "$(cut -c1-64 "$1.sha256")" ]] ||
    die "$url does not match its published checksum"
  chmod +x "$1.part"
  mv "$1.part" "$1"
}

# conda_forge create|install ARGS...
conda_forge() {
  local tool
  if ! tool=$(command -v micromamba || command -v mamba || command -v conda); then
    tool=$VARLAKE_CACHE/micromamba
    [[ -x $tool ]] || fetch_micromamba "$tool"
    export MAMBA_ROOT_PREFIX=$VARLAKE_CACHE/mamba
  fi
  "$tool" "$1" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}"
}

# packages FILE [PATTERN] lists the dependencies of an environment file whose line matches.
packages() {
  awk -v pattern="${2:-.}" 'listed && $1 == "-" && $0 ~ pattern { print $2 }
                            $1 == "dependencies:" { listed = 1 }' "$root/$1"
}

create_toolchain() {
  local specs
  mapfile -t specs < <(packages environment.yml)
  echo "dev: installing the compiler and libraries into $prefix"
  rm -rf "$prefix"
  conda_forge create "${specs[@]}"
}

need_toolchain() {
  once "$prefix/.created" create_toolchain
  # Flags meant for the user's own compiler would tie the build to libraries outside the prefix.
  unset CXXFLAGS CPPFLAGS LDFLAGS
}

add_packages() {
  echo "dev: installing $*"
  conda_forge install --freeze-installed "$@"
}

# need_packages COMMAND adds to the toolchain's own prefix, because clang-tidy must be the twin of
# the compiler that wrote the precompiled headers.
need_packages() {
  local specs
  need_toolchain
  mapfile -t specs < <(packages environment-dev.yml "#.* $1( |$)")
  once "$prefix/.added-$(digest <<<"${specs[*]}")" add_packages "${specs[@]}"
  [[ ! -d $prefix/lib/jvm ]] || use_java
}

use_java() {
  export JAVA_HOME=$prefix/lib/jvm
  # The system's authorities include those of a company's proxy; a private JDK's do not.
  local authorities=/etc/ssl/certs/java/cacerts
  if [[ -r $authorities && ${MAVEN_OPTS:-} != *trustStore=* ]]; then
    export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$authorities ${MAVEN_OPTS:-}"
  fi
}

create_venv() {
  echo "dev: installing Python packages into $1"
  "$prefix/bin/python" -I -m venv --clear "$1"
  "$1/bin/python" -I -m pip install --quiet --requirement "$root/$2"
}

# need_venv REQUIREMENTS sets the caller's variable venv.
need_venv() {
  venv=$prefix/venv-$({ packages environment-dev.yml python= && cat "$root/$1"; } | digest)
  once "$venv/.created" create_venv "$venv" "$1"
}

need_python_packages() {
  local venv
  need_venv requirements-dev.txt
  PATH=$venv/bin:$PATH
  # Another Spark or Python on this machine must not stand in for the pinned ones.
  unset SPARK_HOME PYSPARK_PYTHON PYTHONHOME
}

fetch_jar() {
  echo "dev: fetching $1"
  rm -rf "$2"
  cd "$VARLAKE_CACHE" || exit
  mvn --batch-mode --quiet dependency:copy -Dartifact="$1" -DoutputDirectory="$2"
}

# need_jar GROUP ARTIFACT VERSION VARIABLE
need_jar() {
  local folder=$VARLAKE_CACHE/$2-$3
  once "$folder/.fetched" fetch_jar "$1:$2:$3" "$folder"
  export "$4=$folder/$2-$3.jar"
}

need_java_hudi() {
  local venv version=1.2.0
  need_jar org.apache.hudi hudi-spark3.5-bundle_2.12 "$version" VARLAKE_HUDI_JAR
  need_jar org.apache.hudi hudi-java-client "$version" VARLAKE_HUDI_CLIENT_JAR
  need_venv requirements-hudi.txt
  export VARLAKE_HUDI_PYTHON=$venv/bin/python
}

install_pyspark() {
  echo "dev: installing PySpark $1 into $2"
  rm -rf "$2"
  python -I -m pip install --quiet --no-deps --target "$2" "pyspark==$1"
}

fetch_spark_suite() {
  echo "dev: fetching the test jars of Spark $1"
  rm -rf "$2"
  mvn --batch-mode --quiet --file "$root/tests/e2e/spark_suite/pom.xml" \
    dependency:copy-dependencies -Dspark.version="$1" -DoutputDirectory="$2"
}

# need_spark VERSION puts that PySpark in front of the pinned one, and fetches Spark's own tests.
need_spark() {
  local package=$VARLAKE_CACHE/pyspark-$1 suite
  if ! grep -qxF "pyspark==$1" "$root/requirements-dev.txt"; then
    once "$package/.installed" install_pyspark "$1" "$package"
    export PYTHONPATH=$package${PYTHONPATH:+:$PYTHONPATH}
  fi
  suite=$VARLAKE_CACHE/spark-suite-$1-$(digest <"$root/tests/e2e/spark_suite/pom.xml")
  once "$suite/.fetched" fetch_spark_suite "$1" "$suite"
  export VARLAKE_SPARK_SUITE=$suite
}

export CCACHE_DIR=$VARLAKE_CACHE/ccache CCACHE_BASEDIR=$root
