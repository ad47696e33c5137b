//! Which names a secret can't have.

/// A secret becomes an environment variable. These steer the process that receives them: its loader,
/// shell, interpreter, proxy or trust in certificates.
pub fn steers_a_process(name: &str) -> bool {
    const NAMES: &str = "PATH HOME SHELL ENV IFS CDPATH FPATH ZDOTDIR PS1 PS2 PS3 PS4 PROMPT_COMMAND SHELLOPTS \
        BASHOPTS GLOBIGNORE TMPDIR LOCPATH NLSPATH GCONV_PATH HOSTALIASES RES_OPTIONS GLIBC_TUNABLES EDITOR VISUAL \
        PAGER CLASSPATH JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS NODE_OPTIONS NODE_PATH \
        NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED RUBYOPT RUBYLIB PERL5OPT PERL5LIB PERL5DB PERLLIB \
        LUA_INIT LUA_PATH PHPRC DOTNET_STARTUP_HOOKS CURL_HOME CURL_CA_BUNDLE REQUESTS_CA_BUNDLE SSL_CERT_FILE \
        SSL_CERT_DIR SSLKEYLOGFILE WGETRC SSH_ASKPASS SSH_AUTH_SOCK";
    const STARTS: [&str; 9] = ["BEEUNI_", "CALDERA_", "LD_", "DYLD_", "BASH_", "GIT_", "PYTHON", "OPENSSL_", "XDG_"];
    let name = name.to_ascii_uppercase();
    NAMES.split_whitespace().any(|known| known == name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || name.ends_with("_PROXY")
}
