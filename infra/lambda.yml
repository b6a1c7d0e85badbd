AWSTemplateFormatVersion: '2010-09-09'
Description: Keelson's worker and Slack listener as Lambda functions, which Temporal wakes. See docs/serverless.md.

Parameters:
  ImageUri:
    Type: String
    Description: The `lambda` target of infra/Dockerfile in ECR, by a tag or digest that never moves.
  BuildId:
    Type: String
    AllowedPattern: '[\w.-]{1,100}'
    Description: Names this deployment in Temporal. Give a new one whenever the image or any parameter changes.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  TimeoutSeconds:
    Type: Number
    Default: 900
    MinValue: 60
    MaxValue: 900
    Description: An invocation ends as soon as its work does, so the longest costs nothing.
  TemporalAddress:
    Type: String
    Description: HOST:PORT
  TemporalNamespace:
    Type: String
    Default: default
  TaskQueue:
    Type: String
    Default: keelson
    Description: Also the name of the worker deployment.
  TemporalPrincipals:
    Type: CommaDelimitedList
    Description: The ARNs that the Temporal server runs as. Temporal Cloud's documentation lists its own.
  ExternalId:
    Type: String
    NoEcho: true
    AllowedPattern: '[\w+=,.@-]{5,45}'
    Description: Any text. Temporal shows it when it takes the role that invokes the worker.
  WorkerSettings:
    Type: String
    AllowedPattern: 'arn:.+:secret:.+'
    Description: The whole ARN of the secret that holds the worker's variables and files.
  SlackSettings:
    Type: String
    Default: ''
    Description: The same for the Slack listener, which needs no SSH key. If it is empty, there is no listener.
  SecretPrefix:
    Type: String
    Default: keelson/inventory/
    AllowedPattern: '[\w/+=.@-]+'
    Description: Inventories may refer to the secrets whose names start with this.
  AllowedRemotes:
    Type: String
    MinLength: 1
    Description: The repositories that inventories may come from, as URL or URL#BRANCH, separated by commas.
  AllowedVars:
    Type: String
    Default: kube_version
    Description: The variables that an operation's input may set, separated by commas.
  BackupBucket:
    Type: String
    Default: ''
    Description: The name of an S3 bucket that exists.
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: They must reach the hosts, Temporal, the repositories, Secrets Manager, S3, Lambda and Slack.
  SecurityGroups:
    Type: List<AWS::EC2::SecurityGroup::Id>
  Waking:
    Type: String
    Default: temporal
    AllowedValues: [temporal, every-minute]
    Description: With every-minute, a worker always polls. It is for a server that cannot invoke functions.

Conditions:
  HasSlack: !Not [!Equals [!Ref SlackSettings, '']]
  HasBucket: !Not [!Equals [!Ref BackupBucket, '']]
  WakesEveryMinute: !Equals [!Ref Waking, every-minute]

Resources:
  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: 90

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - { Effect: Allow, Action: 'sts:AssumeRole', Principal: { Service: lambda.amazonaws.com } }
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
      Policies:
        - PolicyName: secrets-and-backups
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Ref WorkerSettings
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${SecretPrefix}*
              - !If
                - HasBucket
                - Effect: Allow
                  Action:
                    ['s3:ListBucket', 's3:GetObject', 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload']
                  Resource:
                    - !Sub arn:${AWS::Partition}:s3:::${BackupBucket}
                    - !Sub arn:${AWS::Partition}:s3:::${BackupBucket}/*
                - !Ref AWS::NoValue

  Worker:
    Type: AWS::Lambda::Function
    Properties:
      PackageType: Image
      Code: { ImageUri: !Ref ImageUri }
      ImageConfig: { Command: [dist/workers/lambda/worker.handler] }
      Architectures: [!Ref Architecture]
      Role: !GetAtt WorkerRole.Arn
      Timeout: !Ref TimeoutSeconds
      # Lambda gives a whole processor from 1,769 MB.
      MemorySize: 2048
      EphemeralStorage: { Size: 2048 }
      VpcConfig: { SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups }
      LoggingConfig: { LogGroup: !Ref Logs }
      Environment:
        Variables:
          TEMPORAL_ADDRESS: !Ref TemporalAddress
          TEMPORAL_NAMESPACE: !Ref TemporalNamespace
          KEELSON_TASK_QUEUE: !Ref TaskQueue
          KEELSON_BUILD_ID: !Ref BuildId
          KEELSON_SETTINGS_SECRET: !Ref WorkerSettings
          KEELSON_ALLOWED_REMOTES: !Ref AllowedRemotes
          KEELSON_ALLOWED_VARS: !Ref AllowedVars

  # A new description makes a new version. Temporal invokes the old one until it is told of the new, so that one stays.
  WorkerVersion:
    Type: AWS::Lambda::Version
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      FunctionName: !Ref Worker
      Description: !Sub Build ${BuildId}

  InvokerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { AWS: !Ref TemporalPrincipals }
            Condition: { StringEquals: { 'sts:ExternalId': !Ref ExternalId } }
      Policies:
        - PolicyName: wake-the-worker
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: ['lambda:InvokeFunction', 'lambda:GetFunction']
                Resource: [!GetAtt Worker.Arn, !Sub '${Worker.Arn}:*']

  Clock:
    Type: AWS::Events::Rule
    Condition: WakesEveryMinute
    Properties:
      ScheduleExpression: rate(1 minute)
      Targets:
        - { Id: worker, Arn: !Ref WorkerVersion }

  ClockPermission:
    Type: AWS::Lambda::Permission
    Condition: WakesEveryMinute
    Properties:
      FunctionName: !Ref WorkerVersion
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt Clock.Arn

  SlackRole:
    Type: AWS::IAM::Role
    Condition: HasSlack
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - { Effect: Allow, Action: 'sts:AssumeRole', Principal: { Service: lambda.amazonaws.com } }
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
      Policies:
        - PolicyName: settings
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: 'secretsmanager:GetSecretValue', Resource: !Ref SlackSettings }

  Slack:
    Type: AWS::Lambda::Function
    Condition: HasSlack
    Properties:
      PackageType: Image
      Code: { ImageUri: !Ref ImageUri }
      ImageConfig: { Command: [dist/workers/lambda/slack.handler] }
      Architectures: [!Ref Architecture]
      Role: !GetAtt SlackRole.Arn
      Timeout: 60
      MemorySize: 1024
      VpcConfig: { SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups }
      LoggingConfig: { LogGroup: !Ref Logs }
      Environment:
        Variables:
          TEMPORAL_ADDRESS: !Ref TemporalAddress
          TEMPORAL_NAMESPACE: !Ref TemporalNamespace
          KEELSON_SETTINGS_SECRET: !Ref SlackSettings

  SlackInvokesItself:
    Type: AWS::IAM::RolePolicy
    Condition: HasSlack
    Properties:
      RoleName: !Ref SlackRole
      PolicyName: pass-on-a-press
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - { Effect: Allow, Action: 'lambda:InvokeFunction', Resource: [!GetAtt Slack.Arn, !Sub '${Slack.Arn}:*'] }

  # A press of Resume or Skip that came again minutes later could answer another question.
  SlackNeverRetries:
    Type: AWS::Lambda::EventInvokeConfig
    Condition: HasSlack
    Properties:
      FunctionName: !Ref Slack
      Qualifier: $LATEST
      MaximumRetryAttempts: 0
      MaximumEventAgeInSeconds: 60

  # Slack cannot sign for AWS. The handler checks Slack's own signature.
  SlackUrl:
    Type: AWS::Lambda::Url
    Condition: HasSlack
    Properties:
      TargetFunctionArn: !GetAtt Slack.Arn
      AuthType: NONE

  SlackUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasSlack
    Properties:
      FunctionName: !Ref Slack
      Action: lambda:InvokeFunctionUrl
      Principal: '*'
      FunctionUrlAuthType: NONE

  SlackInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: HasSlack
    Properties:
      FunctionName: !Ref Slack
      Action: lambda:InvokeFunction
      Principal: '*'
      InvokedViaFunctionUrl: true

Outputs:
  FunctionArn:
    Description: For --aws-lambda-function-arn
    Value: !Ref WorkerVersion
  InvokerRoleArn:
    Description: For --aws-lambda-assume-role-arn
    Value: !GetAtt InvokerRole.Arn
  SlackRequestUrl:
    Condition: HasSlack
    Description: For Interactivity in the Slack app's settings
    Value: !GetAtt SlackUrl.FunctionUrl
