# A small cluster in the shape that `kubectl get -o yaml` prints.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-1
      labels: {kubernetes.io/hostname: worker-1, topology.kubernetes.io/zone: a}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-2
      labels: {kubernetes.io/hostname: worker-2, topology.kubernetes.io/zone: b}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-3
      labels: {kubernetes.io/hostname: worker-3, topology.kubernetes.io/zone: c}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: a}
    spec:
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "1"}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: main
              image: web:1
              resources: {requests: {cpu: 500m, memory: 1Gi}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cart, namespace: shop}
    spec:
      replicas: 3
      selector: {matchLabels: {app: cart}}
      template:
        metadata: {labels: {app: cart}}
        spec:
          containers:
            - name: main
              image: cart:1
              resources: {requests: {cpu: 250m, memory: 512Mi}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: cart, namespace: shop}
    spec:
      minAvailable: 3
      selector: {matchLabels: {app: cart}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: train, namespace: shop}
    spec:
      containers:
        - name: main
          image: train:1
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {nvidia.com/gpu: "1"}
