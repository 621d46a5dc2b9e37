//! The emotions of EmpatheticDialogues (Rashkin et al. 2019).

use crate::label::label_enum;

label_enum! {
    /// One of the 32 emotions of EmpatheticDialogues, in alphabetical order.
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
