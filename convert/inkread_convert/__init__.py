"""Conversion of trained models to validated .tflite files, and evaluation of models."""
