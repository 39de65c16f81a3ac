//! The state of the library's ciphers and digests.

super::library! {
    aes_crypt = "com/sun/crypto/provider/AESCrypt" {
        fields { KEY = "lastKey", SCHEDULES = "sessionK", SCHEDULE = "K" }
    }
    feedback_cipher = "com/sun/crypto/provider/FeedbackCipher" {
        fields { CIPHER = "embeddedCipher" }
    }
    cipher_block_chaining = "com/sun/crypto/provider/CipherBlockChaining" {
        fields { PREVIOUS = "r" }
    }
    counter_mode = "com/sun/crypto/provider/CounterMode" {
        fields { COUNTER = "counter", KEY_STREAM = "encryptedCounter", USED = "used" }
    }
    md5 = "sun/security/provider/MD5" {
        fields { STATE = "state" }
    }
    sha1 = "sun/security/provider/SHA" {
        fields { STATE = "state" }
    }
    sha256 = "sun/security/provider/SHA2" {
        fields { STATE = "state" }
    }
    sha512 = "sun/security/provider/SHA5" {
        fields { STATE = "state" }
    }
}
