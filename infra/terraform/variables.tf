variable "package" {
  description = "The folder that `holdover package --out` wrote."
  type        = string
}

variable "bucket" {
  description = "An S3 bucket in the stack's Region, for the template and the functions' zip."
  type        = string
}

variable "key_prefix" {
  description = "What the two objects' keys start with."
  type        = string
  default     = "holdover/"
}

variable "iam_role_arn" {
  description = "A role for CloudFormation to act as. By default it acts as Terraform does."
  type        = string
  default     = null
}

variable "tags" {
  description = "For the stack, which passes them on to its resources."
  type        = map(string)
  default     = {}
}
