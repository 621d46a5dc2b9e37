//! The emotions of EmpatheticDialogues (Rashkin et al. 2019).

use crate::label::label_enum;

label_enum! {
    /// One of the 32 emotions of EmpatheticDialogues, in alphabetical order. The set is closed.
    pub enum Emotion ("emotion", 32) {
        Afraid = "afraid",
        Angry = "angry",
        Annoyed = "annoyed",
        Anticipating = "anticipating",
        Anxious = "anxious",
        Apprehensive = "apprehensive",
        Ashamed = "ashamed",
        Caring = "caring",
        Confident = "confident",
        Content = "content",
        Devastated = "devastated",
        Disappointed = "disappointed",
        Disgusted = "disgusted",
        Embarrassed = "embarrassed",
        Excited = "excited",
        Faithful = "faithful",
        Furious = "furious",
        Grateful = "grateful",
        Guilty = "guilty",
        Hopeful = "hopeful",
        Impressed = "impressed",
        Jealous = "jealous",
        Joyful = "joyful",
        Lonely = "lonely",
        Nostalgic = "nostalgic",
        Prepared = "prepared",
        Proud = "proud",
        Sad = "sad",
        Sentimental = "sentimental",
        Surprised = "surprised",
        Terrified = "terrified",
        Trusting = "trusting",
    }
}

impl Emotion {
    /// How pleasant it is, from −1 to 1. The values are this project's own rough scale, and no
    /// measurement.
    pub const fn valence(self) -> f32 {
        match self {
            Self::Devastated => -1.0,
            Self::Terrified | Self::Furious => -0.9,
            Self::Ashamed | Self::Sad | Self::Lonely => -0.8,
            Self::Afraid | Self::Angry | Self::Disgusted => -0.7,
            Self::Anxious | Self::Guilty | Self::Disappointed => -0.6,
            Self::Embarrassed | Self::Jealous => -0.5,
            Self::Annoyed | Self::Apprehensive => -0.4,
            Self::Surprised | Self::Nostalgic | Self::Sentimental => 0.1,
            Self::Anticipating | Self::Prepared => 0.4,
            Self::Hopeful | Self::Caring | Self::Trusting | Self::Faithful => 0.5,
            Self::Confident | Self::Impressed => 0.6,
            Self::Content => 0.7,
            Self::Grateful | Self::Proud => 0.8,
            Self::Excited => 0.9,
            Self::Joyful => 1.0,
        }
    }
}
