"""CEDA-MTL: data augmentation, and a Transformer that rumors and sentiment share."""
