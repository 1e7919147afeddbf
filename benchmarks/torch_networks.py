"""The PyTorch modules behind `model_zoo.py`."""

import torch
from torch import nn


class Logits(nn.Module):
    """A Hugging Face model that takes one tensor and gives only its logits."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x).logits


class HiddenStates(nn.Module):
    """A Hugging Face encoder of text that gives only its last states."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask, token_type_ids):
        return self.model(input_ids, attention_mask, token_type_ids).last_hidden_state


class Detections(nn.Module):
    """DETR's boxes, and the score of each for each class, as NonMaxSuppression takes them."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, image):
        output = self.model(image)
        return output.pred_boxes, output.logits.softmax(-1)[..., :-1].transpose(1, 2)


def conv_norm(inputs, outputs, size=1, stride=1, groups=1, activation=nn.ReLU):
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


def classifier(channels):
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


class ResidualBlock(nn.Module):
    """Two 3x3 convolutions and a shortcut, with timm's names for the weights."""

    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1, self.bn1, _ = conv_norm(inputs, outputs, 3, stride)
        self.conv2, self.bn2, _ = conv_norm(outputs, outputs, 3)
        self.downsample = conv_norm(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (y + self.downsample(x)).relu()


class ResNet18(nn.Sequential):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1, self.act1 = conv_norm(3, 64, 7, 2)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        for stage, width in enumerate((64, 128, 256, 512)):
            first = ResidualBlock(max(width // 2, 64), width, 2 if stage else 1)
            blocks = nn.Sequential(first, ResidualBlock(width, width, 1))
            self.add_module(f"layer{stage + 1}", blocks)
        self.pool, self.flatten, self.fc = classifier(512)


class InvertedResidual(nn.Module):
    """Widens, convolves each channel on its own, and narrows again."""

    def __init__(self, inputs, outputs, stride, expansion):
        super().__init__()
        wide = inputs * expansion
        self.has_shortcut = stride == 1 and inputs == outputs
        self.layers = nn.Sequential(
            conv_norm(inputs, wide, activation=nn.ReLU6) if expansion > 1 else nn.Identity(),
            conv_norm(wide, wide, 3, stride, groups=wide, activation=nn.ReLU6),
            conv_norm(wide, outputs, activation=nn.Identity),
        )

    def forward(self, x):
        return x + self.layers(x) if self.has_shortcut else self.layers(x)


class MobileNet(nn.Sequential):
    """A network with the layer sizes of MobileNetV2."""

    # Output channels, number of blocks, and the stride of the first block.
    STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))

    def __init__(self):
        layers = [conv_norm(3, 32, 3, 2, activation=nn.ReLU6), InvertedResidual(32, 16, 1, 1)]
        channels = 16
        for outputs, blocks, stride in self.STAGES:
            for block in range(blocks):
                layers.append(InvertedResidual(channels, outputs, 1 if block else stride, 6))
                channels = outputs
        super().__init__(*layers, conv_norm(channels, 1280, activation=nn.ReLU6), classifier(1280))


class Branches(nn.Module):
    """Four branches side by side, which give `15 * width` channels in all."""

    def __init__(self, inputs, width):
        super().__init__()
        narrow = 4 * width
        self.branches = nn.ModuleList(
            [
                conv_norm(inputs, 3 * width),
                nn.Sequential(conv_norm(inputs, narrow), conv_norm(narrow, 8 * width, 3, groups=4)),
                nn.Sequential(conv_norm(inputs, width), conv_norm(width, 3 * width, 5)),
                nn.Sequential(nn.AvgPool2d(3, 1, 1), conv_norm(inputs, width)),
            ]
        )

    def forward(self, x):
        return torch.cat([branch(x) for branch in self.branches], dim=1)


class MixedCNN(nn.Sequential):
    """A network of concatenated branches, in which few channel counts fill a vector."""

    def __init__(self):
        layers = [conv_norm(3, 27, 3, 2), conv_norm(27, 45, 3), nn.MaxPool2d(3, 2, 1)]
        channels = 45
        for width in (7, 13, 25):
            layers += [Branches(channels, width), Branches(15 * width, width)]
            channels = 15 * width
            layers.append(conv_norm(channels, channels, 3, 2, groups=3))
        super().__init__(*layers, classifier(channels))


def seeded(network, input_shape):
    """The network with random weights, and batch norms that keep its activations near one."""
    torch.manual_seed(0)
    module = network()
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 1.0
    with torch.no_grad():
        module(torch.randn(2, *input_shape[1:]))
    return module.eval()
