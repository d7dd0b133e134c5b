output "stack_name" {
  description = "What the commands take as --stack."
  value       = aws_cloudformation_stack.holdover.name
}

output "topic_arn" {
  description = "Subscribe to this for notices and alarms."
  value       = aws_cloudformation_stack.holdover.outputs["TopicArn"]
}

output "outputs" {
  description = "All the stack's outputs, by their own names."
  value       = aws_cloudformation_stack.holdover.outputs
}
