//! git's pkt-line framing, and the few messages of it that Beeuni reads and writes itself.

use api::{Code, Problem};
use service::RefMove;
use std::collections::{BTreeMap, HashSet};
use tokio::io::{AsyncRead, AsyncReadExt};

const FLUSH: &[u8] = b"0000";
const NO_OBJECT: &str = "0000000000000000000000000000000000000000";
const CAPABILITIES: &str = "report-status delete-refs side-band-64k quiet atomic ofs-delta push-options";
const SHA_256: &str = "Beeuni's repositories use SHA-1, and this one SHA-256. \
    Convert it by piping `git fast-export --all` into `git fast-import` in a new repository, and push that.";
const MOST_COMMANDS: usize = 10_000;
const MOST_OPTIONS: usize = 100;
const LONGEST_COMMAND: usize = 2_000;
const NO_DEFAULT_BRANCH: &str =
    "Beeuni reads `main`, which this project doesn't have yet. To make it: git push URL HEAD:refs/heads/main\n";

pub struct Commands {
    pub moves: Vec<RefMove>,
    has_side_band: bool,
    has_options: bool,
}

fn packet(data: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("{:04x}", data.as_ref().len() + 4).as_bytes(), data.as_ref()].concat()
}

pub fn service_header(service: &str) -> Vec<u8> {
    [&packet(format!("# service={service}\n")), FLUSH].concat()
}

pub fn advertise(refs: &BTreeMap<String, String>) -> Vec<u8> {
    let mut lines = refs.iter().map(|(name, target)| format!("{target} {name}"));
    let first = lines.next().unwrap_or(format!("{NO_OBJECT} capabilities^{{}}"));
    // Whoever brings a SHA-256 repository in gets to hear what to do only if git sends its push.
    let formats = if refs.is_empty() { "object-format=sha1 object-format=sha256" } else { "object-format=sha1" };
    // The format isn't last, since some releases of libgit2 would take the line's end for a part of it.
    let lines = [format!("{first}\0{CAPABILITIES} {formats} agent=beeuni")].into_iter().chain(lines);
    lines.flat_map(|line| packet(line + "\n")).chain(FLUSH.iter().copied()).collect()
}

#[derive(PartialEq)]
enum Packet {
    /// Or a delimiter.
    Flush,
    Data(Vec<u8>),
}

/// `None` at the end, or if it is malformed.
async fn next_packet(input: &mut (impl AsyncRead + Unpin)) -> Option<Packet> {
    let mut length = [0; 4];
    input.read_exact(&mut length).await.ok()?;
    let length = usize::from_str_radix(std::str::from_utf8(&length).ok()?, 16).ok()?;
    let Some(length) = length.checked_sub(4) else { return Some(Packet::Flush) };
    let mut data = vec![0; length];
    input.read_exact(&mut data).await.ok()?;
    Some(Packet::Data(data))
}

/// The next packet's text, which is empty for a flush.
async fn next_line(input: &mut (impl AsyncRead + Unpin)) -> Option<String> {
    match next_packet(input).await? {
        Packet::Flush => Some(String::new()),
        Packet::Data(data) => String::from_utf8(data).ok(),
    }
}

/// `None` if git might read more in it than this does, and so send what the log doesn't name.
pub async fn wants(mut request: &[u8]) -> Option<HashSet<String>> {
    let mut wants = HashSet::new();
    while !request.is_empty() {
        let line = next_line(&mut request).await?;
        wants.extend(line.strip_prefix("want ").and_then(|rest| rest.get(..NO_OBJECT.len())).map(str::to_lowercase));
    }
    Some(wants)
}

impl Commands {
    /// Leaves `input` at the start of the pack.
    pub async fn read(input: &mut (impl AsyncRead + Unpin)) -> Result<Self, Problem> {
        let malformed = || Code::BadInput.because("This is not a push, or a ref's name is not UTF-8.");
        let mut commands = Self { moves: Vec::new(), has_side_band: false, has_options: false };
        for _ in 0..=MOST_COMMANDS {
            let line = next_line(input).await.filter(|line| line.len() <= LONGEST_COMMAND).ok_or_else(malformed)?;
            let (command, capabilities) =
                line.trim_end_matches('\n').split_once('\0').unwrap_or((line.trim_end_matches('\n'), ""));
            let asks_for = |wanted| capabilities.split(' ').any(|capability| capability == wanted);
            commands.has_side_band |= asks_for("side-band-64k");
            commands.has_options |= asks_for("push-options");
            let is_id = |id: &str| id.len() == NO_OBJECT.len() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            let target = |id: &str| (id != NO_OBJECT).then(|| id.to_lowercase());
            match command.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [""] if commands.has_options => return skip_options(input).await.map(|()| commands),
                [""] => return Ok(commands),
                // If the history that a shallow clone lacks isn't here either, its pack is refused.
                ["shallow", _] => {}
                [old, new, name] if is_id(old) && is_id(new) => {
                    commands.moves.push(RefMove { name: name.into(), old: target(old), new: target(new) })
                }
                [_, new, _] if new.len() == 64 => return Err(Code::BadInput.because(SHA_256)),
                _ => return Err(malformed()),
            }
        }
        Err(Code::TooLarge.because(format!("A push moves at most {MOST_COMMANDS} refs.")))
    }

    /// `outcome` says whether the project has its default branch.
    pub fn report(&self, outcome: &Result<bool, Problem>) -> Vec<u8> {
        let refusal = outcome.as_ref().err();
        let words = match outcome {
            Ok(true) => String::new(),
            Ok(false) => NO_DEFAULT_BRANCH.into(),
            Err(problem) => in_words(problem),
        };
        let status = |RefMove { name, .. }: &RefMove| match refusal {
            None => packet(format!("ok {name}\n")),
            Some(problem) => packet(format!("ng {name} {}\n", problem.code)),
        };
        let report = [packet("unpack ok\n"), self.moves.iter().flat_map(status).collect(), FLUSH.into()].concat();
        if !self.has_side_band {
            return report;
        }
        [on_band(2, words.as_bytes()), on_band(1, &report), FLUSH.into()].concat()
    }
}

/// What `git push -o` sends is meant for hooks, and there are none here.
async fn skip_options(input: &mut (impl AsyncRead + Unpin)) -> Result<(), Problem> {
    let malformed = || Code::BadInput.because("This push's options are malformed, or cut off.");
    for _ in 0..=MOST_OPTIONS {
        if next_packet(input).await.ok_or_else(malformed)? == Packet::Flush {
            return Ok(());
        }
    }
    Err(Code::TooLarge.because(format!("A push has at most {MOST_OPTIONS} options.")))
}

/// For a push whose commands couldn't be read. git prints it, and stops.
pub fn fatal(problem: &Problem) -> Vec<u8> {
    on_band(3, in_words(problem).as_bytes())
}

fn on_band(band: u8, data: &[u8]) -> Vec<u8> {
    data.chunks(60_000).flat_map(|chunk| packet([&[band], chunk].concat())).collect()
}

pub fn in_words(problem: &Problem) -> String {
    let details = [("action", &problem.action), ("fix", &problem.fix), ("see", &problem.fix_url)];
    let details = details.into_iter().filter_map(|(label, text)| Some(format!("  {label}: {}", text.as_ref()?)));
    let lines = [format!("{}: {}", problem.code, problem.message)].into_iter().chain(details);
    lines.map(|line| line.replace(char::is_control, "\u{fffd}") + "\n").collect()
}
