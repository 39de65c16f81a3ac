//! The time of day, as dumps and logs print it.

use phin_runtime::system::since_epoch;

pub(crate) struct WallTime {
    fields: libc::tm,
    milliseconds: u32,
}

impl WallTime {
    pub fn now() -> Self {
        Self::split_by(libc::localtime_r)
    }

    pub fn now_in_utc() -> Self {
        Self::split_by(libc::gmtime_r)
    }

    fn split_by(split: unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm) -> Self {
        let now = since_epoch();
        let seconds = now.as_secs() as libc::time_t;
        // SAFETY: Zeroes are a valid `tm`, and both pointers are to locals.
        let fields = unsafe {
            let mut fields = std::mem::zeroed::<libc::tm>();
            split(&raw const seconds, &raw mut fields);
            fields
        };
        Self { fields, milliseconds: now.subsec_millis() }
    }

    /// The date and the time to the second, with `between` before the hour and `within` after the hour and the minute.
    pub fn to_seconds(&self, between: char, within: char) -> String {
        let libc::tm { tm_year, tm_mon, tm_mday: day, tm_hour: hour, tm_min: minute, tm_sec: second, .. } = self.fields;
        let (year, month) = (tm_year + 1900, tm_mon + 1);
        format!("{year}-{month:02}-{day:02}{between}{hour:02}{within}{minute:02}{within}{second:02}")
    }

    pub fn for_file_name(&self) -> String {
        self.to_seconds('_', '-')
    }

    pub fn iso_8601(&self) -> String {
        let minutes = self.fields.tm_gmtoff / 60;
        format!("{}.{:03}{:+05}", self.to_seconds('T', ':'), self.milliseconds, minutes / 60 * 100 + minutes % 60)
    }
}
