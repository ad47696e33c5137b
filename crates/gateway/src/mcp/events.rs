//! Cuts an event stream into its events, byte for byte, so that one which isn't edited passes as it came.

pub enum Piece {
    Event(Vec<u8>),
    /// A part of an event that is too large to hold.
    Overflow(Vec<u8>),
    /// The second half of a CR LF.
    LineFeed,
}

pub struct Splitter {
    largest: usize,
    held: Vec<u8>,
    is_line_empty: bool,
    is_after_return: bool,
    is_overflowing: bool,
}

impl Splitter {
    pub fn new(largest: usize) -> Self {
        Self { largest, held: Vec::new(), is_line_empty: true, is_after_return: false, is_overflowing: false }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for line in chunk.split_inclusive(|byte| b"\r\n".contains(byte)) {
            let is_break = matches!(line.last(), Some(b'\r' | b'\n'));
            let ends_a_pair = std::mem::replace(&mut self.is_after_return, line.ends_with(b"\r")) && line == b"\n";
            if ends_a_pair && self.held.is_empty() {
                pieces.push(Piece::LineFeed);
                continue;
            }
            self.held.extend_from_slice(line);
            self.is_overflowing |= self.held.len() > self.largest;
            if is_break && line.len() == 1 && self.is_line_empty && !ends_a_pair {
                pieces.push(self.take());
                self.is_overflowing = false;
            }
            self.is_line_empty = is_break;
        }
        if self.is_overflowing {
            pieces.push(self.take());
        }
        pieces
    }

    pub fn take(&mut self) -> Piece {
        let held = std::mem::take(&mut self.held);
        if self.is_overflowing { Piece::Overflow(held) } else { Piece::Event(held) }
    }
}

fn lines(event: &[u8]) -> impl Iterator<Item = &[u8]> {
    let event = event.strip_prefix("\u{feff}".as_bytes()).unwrap_or(event);
    event.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty())
}

pub fn data_of(event: &[u8]) -> Vec<u8> {
    Vec::from_iter(lines(event).filter_map(|line| line.strip_prefix(b"data:"))).join(&b'\n').trim_ascii().to_vec()
}

pub fn with_data(event: &[u8], data: &[u8]) -> Vec<u8> {
    let others = lines(event).filter(|line| !line.starts_with(b"data:")).map(|line| [line, b"\n"].concat());
    let data = lines(data).map(|line| [b"data: ", line, b"\n"].concat());
    others.chain(data).flatten().chain([b'\n']).collect()
}
