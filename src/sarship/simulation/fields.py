"""Random fields: the raw material of simulated sea and land."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Shape = tuple[int, int]
SIGMA_PER_WIDTH = 1 / 3.33  # blurring by this share of w gives a correlation that is w wide at half height


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def normal_field(rng: Generator, shape: Shape, correlation_px: float, stretch: float = 1.0) -> NDArray:
    """Unit normal values whose correlation is `correlation_px` wide, and `stretch` times that along the rows."""
    widths = (correlation_px, correlation_px * stretch)
    steps = [max(int(width / 3), 1) for width in widths]  # a smooth field is made small and enlarged
    sigmas = [max(width / step * SIGMA_PER_WIDTH, 0.1) for width, step in zip(widths, steps, strict=True)]
    kernels = [cv2.getGaussianKernel(2 * math.ceil(2.5 * sigma) + 1, sigma, cv2.CV_32F) for sigma in sigmas]
    down, across = (kernel / np.linalg.norm(kernel) for kernel in kernels)
    rim = max(len(down), len(across)) // 2
    rows, cols = (-(-side // step) + (step > 1) for side, step in zip(shape, steps, strict=True))
    noise = rng.standard_normal((rows + 2 * rim, cols + 2 * rim), np.float32)
    field = cv2.sepFilter2D(noise, -1, across, down)[rim:-rim, rim:-rim]
    if steps != [1, 1]:
        field = cv2.resize(field, (cols * steps[1], rows * steps[0]), interpolation=cv2.INTER_CUBIC)
    return field[: shape[0], : shape[1]]


def gamma_field(rng: Generator, shape: Shape, order: float, correlation_px: float, stretch: float = 1.0) -> NDArray:
    """Gamma values of mean 1 and shape `order`, by Wilson and Hilferty's cube of a normal. Speckle of `order` looks."""
    root = normal_field(rng, shape, correlation_px, stretch) * np.float32(1 / (3 * math.sqrt(order)))
    root += np.float32(1 - 1 / (9 * order))
    np.maximum(root, 0.02, out=root)
    return root * root * root


def fractal_field(rng: Generator, shape: Shape, largest_px: float, roughness: float, smallest_px: float = 4) -> NDArray:
    """Roughly unit normal values with detail at every scale; each halving of scale has `roughness` times the height."""
    field: NDArray = np.zeros((1, 1), np.float32)
    weight, variance = 1.0, 0.0
    scale = max(largest_px, smallest_px)
    while scale >= smallest_px:
        size = (int(shape[1] / scale) + 2, int(shape[0] / scale) + 2)
        field = cv2.resize(field, size, interpolation=cv2.INTER_CUBIC)
        field = field + np.float32(weight) * rng.standard_normal(field.shape, np.float32)
        scale, weight, variance = scale / 2, weight * roughness, variance + 0.7 * weight**2
    return cv2.resize(field / np.float32(math.sqrt(variance)), shape[::-1], interpolation=cv2.INTER_CUBIC)


def from_db(decibels: NDArray) -> NDArray:
    """Power from decibels."""
    return np.exp(decibels * np.float32(math.log(10) / 10))
