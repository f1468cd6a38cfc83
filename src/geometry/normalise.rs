//! Other forms of WKB, which files may hold: big-endian, and PostGIS's extended one.

/// The flags of extended WKB.
const HAS_Z: u32 = 1 << 31;
const HAS_M: u32 = 1 << 30;
const HAS_SRID: u32 = 1 << 29;

/// The same geometry in little-endian ISO WKB; `None` if it is no WKB.
#[cold]
pub fn normalised(wkb: &[u8]) -> Option<Vec<u8>> {
    let mut copy = Copy {
        unread: wkb,
        is_big_endian: false,
        written: Vec::with_capacity(wkb.len()),
    };
    // The members of a collection follow its header, so one flat pass reads any depth of nesting.
    let mut members = 1u64;
    while members > 0 {
        members -= 1;
        let (kind, numbers) = copy.header()?;
        match kind {
            1 => copy.doubles(numbers)?,
            2 => copy.path(numbers)?,
            3 => (0..copy.count()?).try_for_each(|_| copy.path(numbers))?,
            4..=7 => members += copy.count()?,
            _ => return None,
        }
    }
    Some(copy.written)
}

struct Copy<'a> {
    unread: &'a [u8],
    is_big_endian: bool,
    written: Vec<u8>,
}

impl Copy<'_> {
    /// The next number, little-endian.
    fn take<const BYTES: usize>(&mut self) -> Option<[u8; BYTES]> {
        let mut bytes: [u8; BYTES] = self.unread.split_off(..BYTES)?.try_into().ok()?;
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    /// The kind of a geometry, and the numbers of each of its vertices.
    fn header(&mut self) -> Option<(u32, u64)> {
        self.is_big_endian = self.take().filter(|&[order]| order <= 1)? == [0];
        let code = u32::from_le_bytes(self.take()?);
        if code & HAS_SRID != 0 {
            self.take::<4>()?;
        }
        let iso = code & !(HAS_Z | HAS_M | HAS_SRID);
        let dimensions =
            (iso / 1000) | u32::from(code & HAS_Z != 0) | u32::from(code & HAS_M != 0) << 1;
        self.written.push(1);
        self.written
            .extend((iso % 1000 + 1000 * dimensions).to_le_bytes());
        (dimensions <= 3).then_some((iso % 1000, 2 + u64::from(dimensions.count_ones())))
    }

    fn count(&mut self) -> Option<u64> {
        let count = self.take()?;
        self.written.extend(count);
        Some(u32::from_le_bytes(count).into())
    }

    fn path(&mut self, numbers: u64) -> Option<()> {
        let vertices = self.count()?;
        self.doubles(vertices * numbers)
    }

    fn doubles(&mut self, count: u64) -> Option<()> {
        (0..count).try_for_each(|_| self.take::<8>().map(|number| self.written.extend(number)))
    }
}
