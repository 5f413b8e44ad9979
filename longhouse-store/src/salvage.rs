//! Reading around the damage in a SQLite file.

use crate::{Database, Error, Result, Row};

impl Database {
    /// Copies the rows of a SQLite table that can still be read, and returns whether that was all of them.
    /// `key` is the whole number by which the table is stored: `rowid`, or the first column of its key.
    ///
    /// A scan stops at a bad page. It then probes at growing distances past that page, and from each probe
    /// scans forward to the next bad page, and backward to the rows that the probe skipped.
    pub fn copy_readable(&self, table: &str, columns: &str, key: &str, into: &Self) -> Result<bool> {
        let marks = vec!["?"; columns.split(',').count()].join(", ");
        let insert = format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})");
        // Returns the last key that it reached, and whether it got to its end.
        let scan = |from: i64, to: i64, order: &str| {
            let sql =
                format!("SELECT {key}, {columns} FROM {table} WHERE {key} BETWEEN ? AND ? ORDER BY {key} {order}");
            let mut reached = None;
            let copy = |row: &Row<'_>| {
                reached = Some(row.get::<i64>(0)?);
                into.run(&insert, &row.values()?[1..]).map(drop)
            };
            match self.all::<_, ()>(&sql, [from, to], copy) {
                Err(Error::Damaged(_)) => Ok((reached, false)),
                scanned => scanned.map(|()| (reached, true)),
            }
        };
        let (reached, is_whole) = scan(0, i64::MAX, "ASC")?;
        if is_whole {
            return Ok(true);
        }
        let mut sound = reached.unwrap_or(0);
        let mut skipped = 0_i64;
        loop {
            skipped = skipped.saturating_add(skipped / 16 + 1);
            let probe = sound.saturating_add(skipped);
            let (reached, is_at_end) = scan(probe, i64::MAX, "ASC")?;
            scan(sound, probe, "DESC")?;
            if is_at_end || probe == i64::MAX {
                return Ok(false);
            }
            if let Some(reached) = reached.filter(|reached| *reached >= probe) {
                sound = reached;
                skipped = 0;
            }
        }
    }
}
