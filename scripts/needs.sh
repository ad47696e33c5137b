# shellcheck shell=bash
# Finds or installs what the scripts need, or says what is missing. Sourced from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/beeuni
wasm_target=wasm32-unknown-unknown
conda_rust=1.96.0
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)

has() { command -v "$1" >/dev/null; }

missing() {
  echo "Missing: $*" >&2
  exit 1
}

# Only root installs system packages unasked.
apt_install() {
  [ "$(id -u)" = 0 ] && has apt-get || return 1
  echo "Installing $*…" >&2
  apt-get update -qq >/dev/null &&
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda_install FOLDER PACKAGE…: into the user's cache, and onto PATH. The environment is not
# activated, because that would bake its library path into the binary.
conda_install() {
  local prefix=$cache/$1
  shift
  if [ ! -d "$prefix/bin" ]; then
    has micromamba || return 1
    echo "Installing $* into $prefix…" >&2
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >/dev/null ||
      { rm -rf "$prefix"; return 1; }
  fi
  PATH=$prefix/bin:$PATH
}

# need COMMAND DEBIAN_PACKAGE [CONDA_PACKAGE]
need() {
  has "$1" || apt_install "$2" || { [ $# = 3 ] && conda_install "$3" "$3"; } || missing "$1. Install the package $2."
}

# need_cargo_tool COMMAND VERSION: built into the user's cache, and put onto PATH.
need_cargo_tool() {
  local prefix=$cache/$1-$2
  if [ ! -x "$prefix/bin/$1" ]; then
    echo "Installing $1 into $prefix…" >&2
    cargo install --quiet --locked --debug --root "$prefix" --version "$2" "$1"
  fi
  PATH=$prefix/bin:$PATH
}

need_cargo_deny() {
  has cargo-deny || conda_install cargo-deny cargo-deny || need_cargo_tool cargo-deny 0.19.0
}

rust_is_recent() {
  has rustc && printf '%s\n' "$oldest_rust" "$(rustc --version | cut -d' ' -f2)" | sort -C -V
}

rust_is_complete() {
  rust_is_recent && [ -d "$(rustc --print target-libdir --target $wasm_target)" ]
}

# rustup hangs where it can't download.
bounded() { perl -e 'alarm shift; exec @ARGV' "$@"; }

need_rust() {
  need cc build-essential
  rust_is_complete && return
  if [ ! -d "$cache/rust-$conda_rust" ] && has rustup && rust_is_recent; then
    echo "Adding Rust's WASM target…" >&2
    bounded 60 rustup target add $wasm_target && return
  fi
  conda_install "rust-$conda_rust" "rust=$conda_rust" "rust-std-$wasm_target=$conda_rust" ||
    missing "Rust $oldest_rust or newer with the $wasm_target target." \
      "Install it with rustup (https://rustup.rs), or install micromamba and run this again."
}

need_node() {
  { has npm && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; } || conda_install nodejs nodejs ||
    missing "Node.js 20 or newer, with npm."
  if [ ! end2end/node_modules/.package-lock.json -nt end2end/package-lock.json ]; then
    npm ci --prefix end2end --silent
  fi
}

need_python_clients() {
  local wanted=end2end/clients/requirements.txt prefix=$cache/python-clients
  if ! cmp -s $wanted "$prefix/requirements.txt"; then
    echo "Installing Python's clients into $prefix…" >&2
    python3 -m venv --clear "$prefix" || { apt_install python3-venv && python3 -m venv --clear "$prefix"; } ||
      missing "Python 3.11 or newer, with venv."
    "$prefix/bin/pip" install --quiet --disable-pip-version-check --requirement $wanted
    cp $wanted "$prefix"
  fi
  PATH=$prefix/bin:$PATH
}

need_chromium() {
  CHROMIUM=${CHROMIUM:-$(command -v chromium chromium-browser google-chrome | head -n 1 || true)}
  if [ -z "$CHROMIUM" ]; then
    apt_install chromium || missing "Chromium. Install it, or set CHROMIUM to its path."
    CHROMIUM=$(command -v chromium)
  fi
  export CHROMIUM
}

need_postgres() {
  # Debian keeps the server's programs off PATH.
  debian_postgres() { PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH && has initdb; }
  debian_postgres || { apt_install postgresql && debian_postgres; } || conda_install postgresql postgresql ||
    missing "PostgreSQL's server programs, initdb and pg_ctl."
}

# Starts a throw-away server on loopback, and sets postgres_url. stop_postgres removes it.
start_postgres() {
  need_postgres
  postgres_folder=$(mktemp -d)
  as_postgres=(env)
  if [ "$(id -u)" = 0 ]; then
    chown nobody "$postgres_folder"
    as_postgres=(runuser -u nobody -- env -C / "PATH=$PATH")
  fi
  local port
  port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1")->sockport')
  "${as_postgres[@]}" initdb --no-sync --auth trust --username beeuni --encoding UTF8 --no-locale \
    "$postgres_folder/data" >/dev/null
  "${as_postgres[@]}" pg_ctl start --silent --wait -D "$postgres_folder/data" -l "$postgres_folder/log" \
    -o "-p $port -k $postgres_folder -c listen_addresses=127.0.0.1 -c max_connections=400 $*"
  # shellcheck disable=SC2034
  postgres_url=postgres://beeuni@127.0.0.1:$port
}

# With a certificate of its own, in data/server.crt.
let_postgres_take_tls() {
  local data=$postgres_folder/data
  "${as_postgres[@]}" openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=postgres -keyout "$data/server.key" \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:postgres.test -out "$data/server.crt" 2>/dev/null
  psql --quiet "$postgres_url/postgres" -c "ALTER SYSTEM SET ssl = on" -c "SELECT pg_reload_conf()" >/dev/null
}

stop_postgres() {
  [ -n "${postgres_folder:-}" ] || return 0
  "${as_postgres[@]}" pg_ctl stop --silent --mode immediate -D "$postgres_folder/data" || true
  rm -rf "$postgres_folder"
  postgres_folder=
}
