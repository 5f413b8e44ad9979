use std::io::{self, Read};

use longhouse_core::{Framing, MAX_RECORD_BYTES};

/// Smaller chunks compress worse. Larger ones slow each search hit, which decodes its chunk.
pub(crate) const CHUNK_BYTES: usize = 512 << 10;

/// Cuts a stream where a [`ByteRun`](longhouse_core::ByteRun) may end.
pub(crate) struct Chunker<R> {
    reader: R,
    framing: Framing,
    buffer: Vec<u8>,
    /// The length of the chunk last handed out, which is still at the front of the buffer.
    taken: usize,
    /// The next chunk ends past this.
    floor: usize,
    /// A file may grow after its end was reached. To read on would start a chunk inside a record.
    has_ended: bool,
}

impl<R: Read> Chunker<R> {
    pub(crate) fn new(reader: R, framing: Framing) -> Self {
        Self { reader, framing, buffer: Vec::with_capacity(CHUNK_BYTES), taken: 0, floor: 0, has_ended: false }
    }

    /// How many bytes are waiting, up to a chunk's worth.
    pub(crate) fn peek(&mut self) -> io::Result<usize> {
        self.fill()?;
        Ok(self.buffer.len())
    }

    /// Puts bytes before the stream. The first chunk holds them all.
    pub(crate) fn prepend(&mut self, bytes: &[u8]) {
        self.buffer.splice(..0, bytes.iter().copied());
        self.floor += bytes.len();
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<&[u8]>> {
        self.buffer.drain(..self.taken);
        let mut searched = std::mem::take(&mut self.floor);
        self.taken = loop {
            let at_end = self.fill()?;
            let line_end = memchr::memrchr(b'\n', &self.buffer[searched..]).filter(|_| self.framing != Framing::Whole);
            match line_end {
                _ if at_end => break self.buffer.len(),
                Some(line_end) => break searched + line_end + 1,
                None if self.last_record_is_oversized() => break self.buffer.len(),
                None => searched = self.buffer.len(),
            }
            self.read(CHUNK_BYTES)?;
        };
        Ok((self.taken > 0).then(|| &self.buffer[..self.taken]))
    }

    fn last_record_is_oversized(&self) -> bool {
        let too_long = self.buffer.len().checked_sub(MAX_RECORD_BYTES + 1).map(|start| &self.buffer[start..]);
        too_long.is_some_and(|tail| self.framing == Framing::Whole || memchr::memchr(b'\n', tail).is_none())
    }

    /// Tops the buffer up to a chunk and a byte, and returns whether the stream has ended.
    fn fill(&mut self) -> io::Result<bool> {
        self.read(CHUNK_BYTES.saturating_sub(self.buffer.len()).max(1))
    }

    fn read(&mut self, count: usize) -> io::Result<bool> {
        if !self.has_ended {
            self.has_ended = self.reader.by_ref().take(count as u64).read_to_end(&mut self.buffer)? < count;
        }
        Ok(self.has_ended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(bytes: &[u8], framing: Framing) -> Vec<usize> {
        let mut chunker = Chunker::new(bytes, framing);
        std::iter::from_fn(|| chunker.next().unwrap().map(<[u8]>::len)).collect()
    }

    #[test]
    fn chunks_end_at_line_ends_and_keep_a_torn_tail() {
        let line = [vec![b'x'; CHUNK_BYTES * 2 / 3], vec![b'\n']].concat();
        let bytes = [&line[..], &line, b"torn"].concat();
        assert_eq!(lengths(&bytes, Framing::Lines), [line.len(), line.len() + 4]);
        assert_eq!(lengths(&bytes, Framing::Whole), [bytes.len()]);
    }

    /// Gives its pieces one after another. An empty one is the end of a file that then grows.
    struct Growing(std::vec::IntoIter<&'static [u8]>);

    impl Read for Growing {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            self.0.next().unwrap_or_default().read(into)
        }
    }

    #[test]
    fn a_record_is_not_split_by_a_file_that_grows_meanwhile() {
        let pieces: Vec<&[u8]> = vec![b"whole\nto", b"", b"rn\n"];
        let mut chunker = Chunker::new(Growing(pieces.into_iter()), Framing::Lines);
        assert_eq!(chunker.next().unwrap(), Some(&b"whole\nto"[..]));
        assert_eq!(chunker.next().unwrap(), None, "the rest is for the next import, which redoes the torn line");
    }

    #[test]
    fn a_long_line_is_not_cut() {
        let bytes = [vec![b'x'; CHUNK_BYTES * 3], vec![b'\n'], vec![b'y'; CHUNK_BYTES * 2]].concat();
        assert_eq!(lengths(&bytes, Framing::Lines), [CHUNK_BYTES * 3 + 1, CHUNK_BYTES * 2]);
    }
}
