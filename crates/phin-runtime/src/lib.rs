//! Boots an OpenJDK class library and serves its native interfaces.
